from annotation import events

events.periodic("annotation.jobs.services.fail_silent_jobs")
events.periodic("annotation.jobs.services.resend_waiting")
events.periodic("annotation.jobs.services.forget_dead_workers")
