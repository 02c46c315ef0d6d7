from django.http import HttpResponse
from django.views.decorators.http import require_POST

from annotation.access import RESEARCHERS, ProjectRequest, project_view
from annotation.models import Project
from annotation.stored import services


@project_view(RESEARCHERS)
@require_POST
def refresh(request: ProjectRequest, project: Project, report_id: int) -> HttpResponse:
    services.forget(project, report_id)
    return HttpResponse(headers={"HX-Refresh": "true"})
