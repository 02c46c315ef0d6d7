from annotation.events import periodic
from annotation.jobs.services import fail_silent_jobs, resend_waiting

periodic(fail_silent_jobs)
periodic(resend_waiting)
