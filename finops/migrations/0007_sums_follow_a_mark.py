"""Until now each entry was summed as it was written, so the mark starts at the newest."""

from django.db import migrations, models

import catalog.fields


class Migration(migrations.Migration):
    dependencies = [
        ("finops", "0006_count_earlier_savings"),
    ]

    operations = [
        migrations.CreateModel(
            name="SumMark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_entry", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="SummedTotal",
            fields=[
                ("key", models.TextField(primary_key=True, serialize=False)),
                ("spent", catalog.fields.MoneyField()),
            ],
        ),
        migrations.RunSQL(
            [
                "INSERT INTO finops_summark (id, last_entry) SELECT 1, id FROM finops_entry ORDER BY 2 DESC LIMIT 1",
                'INSERT INTO finops_summedtotal ("key", spent) SELECT "key", spent FROM finops_total',
            ]
        ),
    ]
