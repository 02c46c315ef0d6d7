from annotation import events
from annotation.adjudication.estimates import refit_when_due

events.periodic(refit_when_due)
