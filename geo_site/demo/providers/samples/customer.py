"""A customer's message with personal data, whose answer tells what the model was given."""

import re

from .library import DATA, load

WORDING = load(DATA / "customer.yaml")
# Too little of a placeholder for the value to be put back.
SHOWN_CHARACTERS = 9


def customer_request(language: str) -> str:
    return WORDING[language]["request"].format(cpf="529.982.247-25", email="ana@example.com")


def answer_to_customer(request: str) -> str | None:
    for wording in WORDING.values():
        if given := re.search(re.sub(r"\{(\w+)\}", r"(?P<\1>\\S+)", wording["request"]), request):
            seen = {f"{name}_seen": f"{text[:SHOWN_CHARACTERS]}…" for name, text in given.groupdict().items()}
            return wording["answer"].format(**given.groupdict(), **seen)
    return None
