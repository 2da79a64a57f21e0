"""The stored HTML of long answers."""

from django.db import models
from django.utils import timezone

from routing.models.bakeoffs import Trial
from routing.models.runs import Task


class Rendering(models.Model):
    """A long answer's HTML, kept to save making it again. It may be deleted at any time."""

    task = models.ForeignKey(Task, models.CASCADE, "+", db_index=False)
    # Set if the answer is a bake-off's, and not the task's own.
    trial = models.ForeignKey(Trial, models.CASCADE, "+", null=True)
    # Of the text and the code that rendered it.
    digest = models.CharField(max_length=64)
    compressed_markup = models.BinaryField()
    words = models.PositiveIntegerField()
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "digest"], name="one_rendering_a_digest")]
