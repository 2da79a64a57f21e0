import pytest
from django.contrib.auth.hashers import make_password
from django.test import Client

from finops.identity.actors import Actor
from finops.models import Member, Tenant

PASSWORD = "correct horse battery"


def add_member(name, *roles, tenants=("default",)):
    password = make_password(PASSWORD)
    member = Member.objects.create(username=name, password=password, **{f"is_{role}": True for role in roles})
    member.tenants.set(Tenant.objects.get_or_create(name=tenant)[0] for tenant in tenants)
    return member


def signed_in(member):
    client = Client()
    client.force_login(member)
    return client


@pytest.fixture
def analyst(database):
    return Actor.of(add_member("ana", "analyst"))
