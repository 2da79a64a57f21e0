"""Attached pictures and scans, from the upload to the provider's bill."""

import asyncio
import random
from base64 import b64encode
from datetime import timedelta
from decimal import Decimal
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone
from fpdf import FPDF
from PIL import ExifTags, Image, ImageOps

from catalog import local
from catalog.common.errors import BadInput
from catalog.common.resumable import awaiting
from finops.identity import keys
from finops.models import Tenant
from retrieval.extraction.picture import opened
from retrieval.models.pieces import Piece
from retrieval.sections import Section
from routing.answers import revisions
from routing.learning.bakeoff.replays import replayable
from routing.models import Run
from routing.models.scores import Sample
from routing.runs.kinds import recognition
from routing.runs.lifecycle import control, submission
from routing.runs.lifecycle.retention import forget_expired_runs
from routing.runs.prompting import pictures
from routing.runs.prompting.attachments import BYTES_A_SCANNED_PAGE, read_attachments
from tests.retrieval.files import SCAN, pdf, printed
from tests.support.calls import ledger_total
from tests.support.people import add_member, signed_in
from tests.support.providers import set_up
from tests.support.runs import change_policy, drive, finished, planned, task

PROSE = "The zeppelin leaves on Friday. " * 5


def saved(image, format="PNG", **options):
    image.save(file := BytesIO(), format, **options)
    return file.getvalue()


CHART = saved(Image.new("RGB", (900, 600), "navy"))


def attached(**files):
    return read_attachments([(name.replace("_", "."), BytesIO(content)) for name, content in files.items()])


def prepared(content, name):
    with opened(content, name) as image:
        return pictures.prepared(image)


def shown(call):
    return [each.media_type for each in call.prompt.media]


def stamped_scan():
    document = FPDF()
    document.set_font("helvetica")
    document.add_page()
    document.image(Image.new("L", (8, 8), "white"), 0, 0, document.w, document.h)
    document.text(10, 10, "Scanned on Friday")
    return bytes(document.output())


def test_a_phones_photo_is_turned_upright_scaled_down_and_loses_its_place():
    photo, exif = Image.new("RGB", (3000, 300), "white"), Image.Exif()
    photo.paste("black", (0, 0, 300, 300))
    exif[ExifTags.Base.Orientation], exif[ExifTags.IFD.GPSInfo] = 6, {ExifTags.GPS.GPSLatitudeRef: "S"}
    picture = prepared(saved(photo, "JPEG", exif=exif), "IMG_1.JPG")
    image = Image.open(BytesIO(picture.data))
    assert image.size == (picture.width, picture.height) == (258, 2576)
    assert (image.getpixel((100, 50)), image.getpixel((100, 2500))) == ((0, 0, 0), (255, 255, 255))
    assert not image.getexif()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_heeded_even_beside_a_tag_of_the_wrong_type(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = orientation, "Phone"
    image, tags = Image.frombytes("RGB", (3, 2), bytes(range(18))), exif.tobytes()
    upright = ImageOps.exif_transpose(Image.open(BytesIO(saved(image, exif=tags))))
    text_as_resolution = tags.replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    assert text_as_resolution != tags
    picture = prepared(saved(image, exif=text_as_resolution), "a.png")
    assert Image.open(BytesIO(picture.data)).tobytes() == upright.tobytes()


@pytest.mark.parametrize(
    ("content", "colour"),
    [
        (saved(Image.new("RGBA", (4, 4))), (255, 255, 255)),
        (saved(Image.new("P", (4, 4)), "GIF", transparency=0), (255, 255, 255)),
        (saved(Image.new("I;16", (4, 4), 128 * 256)), (128, 128, 128)),
        (saved(Image.new("RGB", (4, 4), "red"), "WEBP", lossless=True), (255, 0, 0)),
        (saved(Image.new("CMYK", (8, 8)), "JPEG"), (255, 255, 255)),
    ],
    ids=["transparent", "gif", "16 bits", "webp", "cmyk"],
)
def test_a_picture_keeps_its_colours(content, colour):
    assert Image.open(BytesIO(prepared(content, "a").data)).getpixel((0, 0)) == colour


FRAMES = {"save_all": True, "append_images": [Image.new("L", (4, 4), 255)]}
BAD_FILES = {
    "HEIC": ("IMG_jpg", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"),
    "is a broken picture": ("cut_png", CHART[:-200]),
    "is animated": ("a_gif", saved(Image.new("L", (4, 4)), "GIF", **FRAMES)),
    "not of a kind": ("a_svg", b"<svg onload='alert(1)'/>"),
    "is empty": ("a_png", b""),
    "over 65 megapixels": ("a_gif", b"GIF89a\x28\x23\x28\x23" + saved(Image.new("L", (4, 4)), "GIF")[10:]),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(cause):
    with pytest.raises(BadInput, match=cause):
        attached(**dict([BAD_FILES[cause]]))


@pytest.mark.parametrize("provider", ["anthropic", "openai", "google", "openrouter"])
def test_every_task_sees_the_files_and_the_planner_only_their_names(analyst, simulator, provider):
    set_up(simulator, provider)
    change_policy("rules", judged_share=1)
    files = attached(chart_png=CHART, scan_pdf=pdf(SCAN, SCAN))
    run = submission.submit_request(
        analyst, "Analyse these and write a report", submission.Terms(attachments=files)
    )
    preview = drive(run)
    control.approve(analyst, run)
    done = drive(run)
    planner, *calls = simulator.calls
    assert (done["status"], shown(planner)) == ("done", [])
    assert "chart.png" in planner.prompt.text
    assert [shown(call) for call in calls] == [["image/png", "application/pdf"]] * len(done["tasks"])
    assert ledger_total() == simulator.bill()
    assert Decimal(done["spent_usd"]) - Decimal(preview["spent_usd"]) <= Decimal(preview["worst_case_usd"])
    assert not Sample.objects.exists()
    assert not replayable(run.tenant, done["tasks"][0]["type"]).exists()


def test_the_preview_prices_a_picture_and_a_revision_sees_it(analyst, providers):
    pinned = task("a", model="sonnet-5.5")
    run = planned(analyst, pinned, attachments=attached(chart_png=CHART))
    assert run.estimate - planned(analyst, pinned).estimate == 33 * 22 * Decimal("2e-6")
    control.approve(analyst, run)
    drive(run)
    revisions.revise(analyst, run.plan_tasks.get(), 1, "Shorter")
    drive(run)
    assert [shown(call) for call in providers.calls] == [["image/png"]] * 2


def test_a_pdf_with_text_goes_as_text_and_its_picture_pages_are_named(analyst, providers):
    run = finished(analyst, task("a"), attachments=attached(report_pdf=pdf(SCAN, PROSE, PROSE)))
    (call,) = providers.calls
    assert (shown(call), "zeppelin" in call.prompt.text) == ([], True)
    assert "pages that are pictures, 1 in all" in call.prompt.text
    assert "report.pdf is read as text, which leaves out its pages that are pictures (1)." in run["notes"]


def test_a_scan_with_some_text_goes_as_that_only_to_a_model_that_cannot_see_it(analyst, simulator):
    set_up(simulator, "local", "anthropic")
    tasks = task("a", model="sonnet-5.5"), task("b", "analysis", "a", model="local")
    assert finished(analyst, *tasks, attachments=attached(scan_pdf=stamped_scan()))["status"] == "done"
    seen = [(shown(call), "Scanned on Friday" in call.prompt.text) for call in simulator.calls]
    assert seen == [(["application/pdf"], False), ([], True)]


def test_nothing_is_paid_where_only_a_barred_model_could_see_and_there_is_no_text(analyst, simulator):
    set_up(simulator, "local", "anthropic")
    Tenant.objects.update(barred_vendors=["anthropic"])
    terms = submission.Terms(attachments=attached(chart_png=CHART))
    asked = drive(submission.submit_request(analyst, "What is this?", terms))
    written = finished(analyst, task("a", model="local"), attachments=attached(chart_png=CHART))
    for run in (asked, written):
        assert (run["status"], "No text was recognised in chart.png" in str(run)) == ("failed", True)
    assert simulator.calls == []


def test_a_model_that_cannot_see_gets_a_pictures_text_which_no_request_waits_for(analyst, simulator):
    set_up(simulator, "local", "anthropic")
    tasks = task("a", model="sonnet-5.5"), task("b", "analysis", "a", model="local")
    run = planned(analyst, *tasks, attachments=attached(nota_png=saved(printed("Três caixas de pêssegos"))))
    assert run.attachments.get().sections == []
    control.approve(analyst, run)
    assert "nota.png goes as the text that is recognised in it" in str(drive(run)["notes"])
    seen = [(shown(call), "Três caixas de pêssegos" in call.prompt.text) for call in simulator.calls]
    assert seen == [(["image/png"], False), ([], True)]


def test_under_a_mask_a_picture_goes_as_its_masked_text(analyst, providers, monkeypatch):
    Tenant.objects.update(personal_data="mask")
    monkeypatch.setattr(recognition, "sections_of", lambda *_: [Section("", "CPF 529.982.247-25")])
    run = finished(analyst, task("a"), attachments=attached(chart_png=CHART))
    assert [(shown(call), "CPF [CPF_" in call.prompt.text) for call in providers.calls] == [([], True)]
    assert "cannot be checked for personal data" in str(run["notes"])


def test_recognised_text_never_takes_more_than_was_priced(analyst, providers, monkeypatch):
    monkeypatch.setattr(recognition, "sections_of", lambda *_: [Section("page 1", PROSE * 1000)])
    fax = saved(Image.new("L", (4, 4)), "TIFF", **FRAMES)
    finished(analyst, task("a"), attachments=attached(fax_tif=fax))
    (call,) = providers.calls
    assert (
        BYTES_A_SCANNED_PAGE < call.prompt.text.count("zeppelin") * len(PROSE) / 5 <= 2 * BYTES_A_SCANNED_PAGE
    )


def test_a_local_model_whose_server_says_that_it_sees_gets_the_picture(analyst, simulator, monkeypatch):
    set_up(simulator, "local", "anthropic")
    monkeypatch.setattr(local, "_sight", {})
    monkeypatch.setattr(local, "_ask_about_sight", lambda *_: awaiting(asyncio.sleep(0, True)))
    run = finished(analyst, task("a", model="local"), attachments=attached(chart_png=CHART))
    assert (run["status"], [shown(call) for call in simulator.calls]) == ("done", [["image/png"]])


def test_the_page_shows_files_to_the_runs_readers_until_the_last_run_with_them_is_forgotten(providers):
    noise = saved(Image.frombytes("RGB", (640, 640), random.Random(1).randbytes(3 * 640**2)))
    client = signed_in(add_member("bia", "analyst"))
    uploads = [SimpleUploadedFile("a.png", noise + b"<script>"), SimpleUploadedFile("b.pdf", pdf(SCAN))]
    page = client.post("/runs/new/", {"request": "What is this?", "attached": uploads}, follow=True)
    first = Run.objects.get()
    picture, scan = first.attachments.all()
    assert f'<img src="{picture.get_absolute_url()}"' in page.text
    served, download = (client.get(each.get_absolute_url()) for each in (picture, scan))
    assert (served["Content-Type"], served.content) == ("image/png", noise)
    assert download["Content-Disposition"] == 'attachment; filename="b.pdf"'
    assert "sandbox" in download["Content-Security-Policy"]
    stranger = signed_in(add_member("caio", "analyst", tenants=("acme",)))
    assert stranger.get(picture.get_absolute_url()).status_code == 404

    client.post("/runs/new/", {"request": "And this?", "like": first.pk, "kept": [picture.pk]})
    second = Run.objects.exclude(pk=first.pk).get()
    Tenant.objects.update(retention_days=1)
    for run, pieces_left in ((first, 2), (second, 0)):
        assert second.attachments.get().content == noise
        Run.objects.filter(pk=run.pk).update(finished_at=timezone.now() - timedelta(days=2))
        forget_expired_runs()
        assert Piece.objects.count() == pieces_left


def test_the_api_takes_documents_and_pictures_once_for_a_key(providers):
    secret = keys.create_key(Tenant.objects.get())
    client = Client(headers={"Authorization": f"Bearer {secret}", "Idempotency-Key": "order-1"})

    def post(picture):
        files = [
            {"name": "notes.txt", "data": b64encode(PROSE.encode()).decode()},
            {"name": "c", "data": picture},
        ]
        order = {"plan": {"request": "Compare", "tasks": [task("a")]}, "attachments": files, "approve": True}
        return client.post("/api/v1/runs", order, content_type="application/json")

    refused = post("not base64!")
    assert (refused.status_code, "c is not valid base64" in refused.text) == (422, True)
    run, again = (post(f"data:image/png;base64,{b64encode(CHART).decode()}").json() for _ in range(2))
    assert run["attachments"] == [{"name": "notes.txt", "kind": "text"}, {"name": "c", "kind": "picture"}]
    assert again["id"] == run["id"]
    assert post(b64encode(saved(Image.new("L", (4, 4)))).decode()).status_code == 409
    drive(Run.objects.get())
    (call,) = providers.calls
    assert (shown(call), "zeppelin" in call.prompt.text) == (["image/png"], True)
