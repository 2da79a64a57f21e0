import os
from io import StringIO

import pytest
from PIL import Image

from finops.models import Tenant
from geo_site.bench.search.ranking import ndcg
from retrieval.embedding.local_models import SETTING
from retrieval.models import Collection, Document
from tests.retrieval.files import SCAN, pdf


@pytest.fixture
def folder(tmp_path):
    for year, text in {"2025": "Turbines were sold.", "2026": "Panels were sold."}.items():
        (tmp_path / "papers" / year).mkdir(parents=True)
        (tmp_path / "papers" / year / "notes.txt").write_text(text)
    return tmp_path / "papers"


def texts(geo, query):
    return [hit["text"] for hit in geo("search", query, "--collection", "relatorios", "--json").json]


def test_a_folder_is_ingested_and_then_followed(geo, folder, monkeypatch):
    (folder / "logo.svg").write_bytes(b"svg")
    (folder / "~$lock.docx").write_bytes(b"lock")
    result = geo("ingest", folder, "--collection", "Relatórios")
    assert (result.status, result.out) == (0, "Relatórios: 2 added, 1 skipped.\n")
    assert len(texts(geo, "sold")) == 2
    assert "1 unchanged" in geo("ingest", folder / "2025", "--collection", "RELATÓRIOS").out

    (folder / "2025" / "notes.txt").unlink()
    (folder / "2026" / "notes.txt").write_text("Cables were sold.")
    geo("ingest", folder, "--collection", "Relatórios", "--keep-missing")
    assert len(texts(geo, "sold")) == 2
    monkeypatch.setattr("sys.stdin", StringIO("\ny\n"))
    unanswered = geo("ingest", folder, "--collection", "Relatórios")
    assert (unanswered.status, len(texts(geo, "sold"))) == (0, 2)
    assert ("2025/notes.txt" in unanswered.err, "--remove-missing" in unanswered.err) == (True, True)
    assert "1 removed" in geo("ingest", folder, "--collection", "Relatórios").out
    assert texts(geo, "sold") == ["Cables were sold."]

    (folder / "2026" / "notes.txt").unlink()
    assert geo("ingest", folder, "--collection", "Relatórios").status == 2
    assert texts(geo, "sold") == ["Cables were sold."]


def test_a_picture_without_text_is_named_but_is_no_fault_and_is_read_once(geo, folder):
    Image.new("L", (9, 9)).save(folder / "logo.png")
    versions = set()
    for _ in range(2):
        result = geo("ingest", folder, "--collection", "relatorios")
        assert (result.status, "No text was recognised in logo.png" in result.err) == (0, True)
        versions.add(Document.objects.get(status="failed").pk)
    assert len(versions) == 1


def test_bad_files_are_named_and_the_others_go_on(geo, folder):
    (folder / "1-scan.pdf").write_bytes(pdf(SCAN))
    (folder / "1-link.txt").symlink_to("nowhere")
    result = geo("ingest", folder, "--collection", "relatorios")
    assert (result.status, len(texts(geo, "sold"))) == (2, 2)
    assert "No text was recognised in 1-scan.pdf" in result.err
    assert "Cannot read 1-link.txt" in result.err
    assert "earlier version" not in result.err
    (folder / "2025" / "notes.txt").write_text("")
    assert "is empty. Its earlier version" in geo("ingest", folder, "--collection", "relatorios").err
    assert texts(geo, "sold") == ["Panels were sold."]
    (folder / "2025" / "notes.txt").write_text("Turbines were sold.")
    assert "2 unchanged" in geo("ingest", folder, "--collection", "relatorios").out
    assert len(texts(geo, "sold")) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--group", "board"], "no reader group “board”. There are none yet."),
        (["--tenant", "acme"], "no tenant"),
        (["--embedder", "word2vec"], "local-multilingual"),
        (["nowhere"], "no file or folder"),
    ],
)
def test_a_wrong_name_is_refused_before_anything_is_made(geo, folder, arguments, cause):
    result = geo("ingest", folder, "--collection", "c", *arguments)
    assert (result.status, cause in result.err, Collection.objects.exists()) == (2, True, False)


def test_documents_are_restricted_listed_and_removed(geo, folder):
    Tenant.objects.get().reader_groups.create(name="Board")
    geo("ingest", folder, "--collection", "relatorios")
    geo("ingest", folder / "2025", "--collection", "relatorios", "--group", "board")
    assert geo("documents", "list", "--collection", "relatorios").out.count("Board") == 1
    assert "relatorios" in geo("search", "sold", "--collection", "other").err
    assert "Several" in geo("documents", "remove", "notes.txt", "--collection", "relatorios").err
    geo("documents", "remove", folder / "2025", "--collection", "relatorios")
    assert texts(geo, "sold") == ["Panels were sold."]
    geo("documents", "remove", "--all", "--collection", "relatorios")
    assert not Document.objects.exists()


def test_a_collection_changes_its_model(geo, folder, providers):
    geo("ingest", folder, "--collection", "c")
    assert "text-embedding-3-small" in geo("documents", "models").out
    result = geo("documents", "embed", "--collection", "c", "--model", "text-embedding-3-small")
    assert (result.status, "c uses text-embedding-3-small." in result.out) == (0, True)
    assert "text-embedding-3-small" in geo("documents", "list").out


def test_with_no_hub_documents_are_still_found_by_keywords(geo, folder, tmp_path):
    os.environ.update(
        {SETTING: str(tmp_path / "models"), "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    )
    result = geo("ingest", folder, "--collection", "c")
    assert (result.status, "could not be downloaded" in result.err) == (0, True)
    result = geo("search", "panels", "--collection", "c")
    assert ("Panels were sold." in result.out, "keywords only" in result.err) == (True, True)


def test_ndcg_counts_a_document_once():
    assert ndcg("aab", {"a": 1}) == 1
    assert ndcg("bba", {"a": 1}) == pytest.approx(0.6309, abs=1e-4)
    assert ndcg("bcdefghijka", {"a": 1}) == 0
