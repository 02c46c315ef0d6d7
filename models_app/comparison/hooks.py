from annotation import events

events.on(events.run_published, "models_app.comparison.sheets.prepare")
