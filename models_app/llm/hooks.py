from annotation import events

events.periodic("models_app.llm.planning.check_on_batches")
