"""The one-time links: for the first admin, and for setting a new password."""

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.http import HttpRequest
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.http import urlsafe_base64_encode


def first_admin_token() -> str | None:
    """Works only until an admin exists."""
    if User.objects.filter(is_superuser=True).exists():
        return None
    return salted_hmac("first admin", "", algorithm="sha256").hexdigest()[:40]


def first_admin_path() -> str | None:
    token = first_admin_token()
    return reverse("first_admin", args=[token]) if token else None


def password_reset_path(user: User) -> str:
    user_id = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("password_reset", args=[user_id, default_token_generator.make_token(user)])


def full_url(request: HttpRequest, path: str) -> str:
    return f"{settings.PUBLIC_URL}{path}" if settings.PUBLIC_URL else request.build_absolute_uri(path)
