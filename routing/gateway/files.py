"""The pictures and PDFs of one request, in any format."""

from typing import Literal

from django.utils.translation import gettext as _

from catalog import media
from catalog.common.resumable import blocking
from catalog.wire.vocabulary import Detail, Media
from routing.gateway.errors import blaming


class Files:
    """Reads each file, and raises a 400 at `place` for one that is bad or takes them all past a limit."""

    def __init__(self) -> None:
        self._tally = media.Tally()

    def picture_at(self, url: str, place: str, detail: Literal["auto", Detail] = "auto") -> Media:
        with blaming(place), blocking():
            return media.from_url(url, _("The picture"), "high" if detail == "auto" else detail, self._tally)

    def picture(self, base64: str, place: str) -> Media:
        return self.document(base64, place, _("The picture"))

    def document(self, base64: str, place: str, name: str) -> Media:
        with blaming(place), blocking():
            return media.from_base64(base64, name[: media.LONGEST_NAME] or "document", tally=self._tally)
