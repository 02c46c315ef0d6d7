from annotation import events

events.on(events.labels_redefined, "models_app.training.lifecycle.mark_stale")
events.on(events.posts_erased, "models_app.training.lifecycle.remember_erased")
