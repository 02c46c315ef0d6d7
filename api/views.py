"""Where admins manage keys and webhooks."""

from urllib.parse import urlsplit

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation.access import ADMINS, ProjectRequest, audit, project_view
from annotation.display.paging import paged
from annotation.domains import domains
from annotation.models import Project
from api import keys, webhooks
from api.forms import KeyForm, WebhookForm
from api.models import Delivery, Webhook


@project_view(ADMINS)
@never_cache
def key_list(request: ProjectRequest, project: Project) -> HttpResponse:
    known, secret = domains(project), ""
    initial = {"domain": known[0] if len(known) == 1 else ""}
    form = KeyForm(request.POST or None, initial=initial)
    if form.is_valid():
        # Shown in this reply alone: after a redirect it would have to wait in the session, which is stored.
        secret = keys.create_key(project, user=request.user, **form.cleaned_data)
        messages.success(request, f"Made the key “{form.cleaned_data['name']}”.")
        audit(request, project)
        form = KeyForm(initial=initial)
    context = {
        "form": form,
        "secret": secret,
        "keys": [(key, keys.last_used(key)) for key in project.api_keys.order_by("-pk")],
        "base_url": request.build_absolute_uri(f"{reverse('api:api-root')}v1"),
    }
    return render(request, "api/keys.html", context)


@project_view(ADMINS)
@require_POST
def revoke_key(request: ProjectRequest, project: Project, key_id: int) -> HttpResponse:
    keys.revoke(key := get_object_or_404(project.api_keys, pk=key_id))
    messages.success(request, f"Revoked the key “{key.name}”.")
    return redirect("api_keys", project.pk)


def host_of(webhook: Webhook) -> str:
    """For the audit log: the rest of an address may hold a token."""
    return urlsplit(webhook.url).netloc


@project_view(ADMINS)
def webhook_list(request: ProjectRequest, project: Project) -> HttpResponse:
    form = WebhookForm(request.POST or None)
    if form.is_valid():
        webhook = project.webhooks.create(**form.cleaned_data, secret=webhooks.new_secret())
        messages.success(request, f"Added a webhook to {host_of(webhook)}.")
        return redirect(webhook)
    rows = [(webhook, webhook.deliveries.order_by("pk").last()) for webhook in project.webhooks.order_by("pk")]
    return render(request, "api/webhooks.html", {"form": form, "rows": rows})


@project_view(ADMINS)
@never_cache
def webhook_page(request: ProjectRequest, project: Project, webhook_id: int) -> HttpResponse:
    webhook = get_object_or_404(project.webhooks, pk=webhook_id)
    context = {
        "webhook": webhook,
        "page": paged(request, webhook.deliveries.order_by("-pk")),
        "waiting": webhook.deliveries.filter(state=Delivery.State.WAITING).count(),
    }
    return render(request, "api/webhook.html", context)


@project_view(ADMINS)
@require_POST
def change_webhook(request: ProjectRequest, project: Project, webhook_id: int) -> HttpResponse:
    webhook = get_object_or_404(project.webhooks, pk=webhook_id)
    name, same = f"the webhook to {host_of(webhook)}", project.webhooks.filter(pk=webhook_id)
    match action := request.POST.get("action"):
        case "test":
            arrived, outcome = webhooks.send_test(webhook)
            (messages.success if arrived else messages.error)(request, f"Tested {name}: {outcome}")
        case "resend":
            messages.success(request, f"Events to be sent again by {name}: {webhooks.resend(webhook):,}.")
        case "pause" | "resume":
            same.update(paused=action == "pause")
            messages.success(request, f"{action.capitalize()}d {name}.")
        case "rotate":
            same.update(secret=webhooks.new_secret())
            messages.success(request, f"Gave {name} a new secret.")
        case "delete":
            webhook.delete()
            messages.success(request, f"Deleted {name}.")
            return redirect("webhooks", project.pk)
    return redirect(webhook)
