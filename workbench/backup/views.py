from tempfile import TemporaryFile

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from annotation.access import audit, show_error
from annotation.core.errors import UserError
from annotation.people.accounts import site_admin
from workbench.backup import services
from workbench.doctor import examine


@login_required
def site(request: HttpRequest) -> HttpResponse:
    may_restore = not services.holds_data(besides=site_admin(request))
    return render(request, "backup/site.html", {"may_restore": may_restore, "findings": examine(with_device=False)})


@login_required
@require_POST
def download(request: HttpRequest) -> FileResponse:
    site_admin(request)
    audit(request, None)
    file = TemporaryFile(dir=settings.WORKBENCH_HOME)  # noqa: SIM115 (the response closes it)
    services.write_backup(file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"workbench-{timezone.now():%Y-%m-%d-%H%M}.zip")


@login_required
@require_POST
def restore(request: HttpRequest) -> HttpResponse:
    try:
        if services.holds_data(besides=site_admin(request)):
            raise UserError("This site holds data already. Only `workbench restore --overwrite` replaces it.")
        if "file" not in request.FILES:
            raise UserError("Choose a backup file.")
        services.restore_backup(request.FILES["file"])  # type: ignore[arg-type]
    except UserError as error:
        return show_error(request, error)
    logout(request)
    messages.success(request, "The backup is restored. Sign in with an account from it.")
    return redirect("login")
