"""OpenAI's Batch API: the calls go up as a file, and the results come back as files."""

from collections.abc import Iterator

from catalog.wire.batches.base import (
    BatchApi,
    Bodies,
    Result,
    Sought,
    Standing,
    count_in,
    unanswered,
    without,
)
from catalog.wire.shapes import dig, dig_list, dig_text, encoded
from catalog.wire.vocabulary import Json

ENDPOINT = "/v1/responses"
ENDED = ("completed", "failed", "expired", "cancelled")
RESULT_FILES = ("output_file_id", "error_file_id")


class FileBatches(BatchApi):
    def upload(self, name: str, bodies: Bodies) -> str:
        lines = (
            {
                "custom_id": id,
                "method": "POST",
                "url": ENDPOINT,
                "body": without(body, "stream", "service_tier"),
            }
            for id, body in bodies.items()
        )
        from httpx import Request  # Only to write the form.

        file = (f"{name}.jsonl", b"".join(encoded(line) + b"\n" for line in lines), "application/jsonl")
        form = Request("POST", "/", data={"purpose": "batch"}, files={"file": file})
        stored = self.document("POST", "files", body=form.read(), content_type=form.headers["Content-Type"])
        return self.id_in(stored)

    def create(self, name: str, api_id: str, bodies: Bodies, file_id: str) -> str:
        terms = {"input_file_id": file_id, "endpoint": ENDPOINT, "completion_window": "24h"}
        return self.id_in(self.ask("POST", "batches", {**terms, "metadata": {"name": name}}))

    def find(self, sought: Sought) -> str:
        for batch in self.listed("batches", "after", sought.since):
            if dig_text(batch, "input_file_id") == sought.file_id:
                return self.id_in(batch)
        return ""

    def look(self, batch_id: str) -> Standing:
        batch = self.ask("GET", f"batches/{batch_id}")
        status = dig_text(batch, "status")
        errors = (dig_text(each, "message") for each in dig_list(batch, "errors", "data"))
        return Standing(
            batch_id,
            has_ended=status in ENDED,
            # Once it is finalizing, all its work is done and it cannot be cancelled.
            is_cancelling=status in ("cancelling", "finalizing"),
            answered=count_in(dig(batch, "request_counts", "completed")),
            ending=next(errors, f"The batch ended as {status}."),
            document=batch,
        )

    def cancel(self, batch_id: str) -> None:
        self.ask("POST", f"batches/{batch_id}/cancel")

    def results(self, standing: Standing) -> Iterator[Result]:
        for file_id in self._result_files(standing.document):
            for line in self.lines(self.url(f"files/{file_id}/content")):
                body = dig(line, "response", "body")
                if dig(line, "response", "status_code") == 200 and isinstance(body, dict):
                    yield dig_text(line, "custom_id"), body
                else:
                    why = dig_text(line, "error", "message") or dig_text(body, "error", "message")
                    yield dig_text(line, "custom_id"), unanswered(why or standing.ending)

    def erase(self, name: str, batch_id: str, file_id: str) -> None:
        if file_id:
            self.delete(f"files/{file_id}")
        for result_id in self._result_files(self.look(batch_id).document) if batch_id else ():
            self.delete(f"files/{result_id}")
        # An earlier upload may have arrived, although its reply did not.
        files = self.listed("files", "after", purpose="batch")
        for stray in [each for each in files if dig_text(each, "filename") == f"{name}.jsonl"]:
            self.delete(f"files/{self.id_in(stray)}")

    def _result_files(self, batch: Json) -> list[str]:
        return [self.id_in(batch, name) for name in RESULT_FILES if batch.get(name)]
