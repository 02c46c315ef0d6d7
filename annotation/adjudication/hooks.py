from annotation import events

events.periodic("annotation.adjudication.estimates.refit_when_due")
