"""An account at each simulated provider, called through the client."""

from catalog.common.resumable import run
from catalog.wire.client import call
from catalog.wire.vocabulary import Connection, Engine
from geo_site.demo.providers.models import model_of
from tests.catalog.wire.loopback import question

ACCOUNTS = {
    "anthropic": ("anthropic", Engine("claude-sonnet-5-5")),
    "openai": ("openai", Engine("gpt-6.1-sol", takes_cache_options=True)),
    "google": ("gemini", Engine("gemini-3.8-flash")),
    "perplexity": ("perplexity", Engine("low", takes_effort=False)),
    "xai": ("xai", Engine("grok-4.7")),
    "openrouter": ("openrouter", Engine("anthropic/claude-sonnet-5.5")),
    "local": ("chat", None),
}
STATES_ITS_COST = ("perplexity", "xai", "openrouter")


class Account:
    def __init__(self, simulator, name):
        self.simulator, self.name = simulator, name
        self.dialect, engine = ACCOUNTS[name]
        self.engine = engine or Engine(simulator.listed[name][0], takes_effort=False)

    def connection(self, silence=10):
        url, key = self.simulator.base_url(self.name), self.simulator.keys[self.name]
        return Connection(self.dialect, url, key, silence_seconds=silence)

    def ask(self, answer, silence=10, **fields):
        self.simulator.author = lambda prompt: answer
        self.events = []
        return run(call(self.connection(silence), self.engine, question(**fields), self.events.append))

    def assert_charged(self, bill):
        """The usage at the simulator's own rates, and any stated cost, are what it billed."""
        model, [usage] = model_of(self.name, self.engine.api_id), bill.usages
        tokens = usage.input * model.input_rate + usage.output * model.output_rate
        cost = (tokens + usage.cache_read * model.cache_read_rate) / 10**6 + usage.searches * model.search_fee
        billed = self.simulator.calls[-1].billed
        assert cost == billed
        assert bill.billed_usd == (billed if self.name in STATES_ITS_COST else None)
        assert bill.response_id
