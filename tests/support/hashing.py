from django.contrib.auth.hashers import PBKDF2PasswordHasher


class OneRound(PBKDF2PasswordHasher):
    """The product's hash, made quick. A real server reads the count of rounds from each stored hash."""

    iterations = 1
