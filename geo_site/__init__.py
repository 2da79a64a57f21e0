"""How the product starts."""

VERSION = "0.2.0"
