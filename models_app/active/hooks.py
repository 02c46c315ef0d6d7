from annotation import events

events.periodic("models_app.active.services.reorder_where_due")
events.periodic("models_app.active.schedule.retrain_where_due")
events.on(events.run_published, "models_app.active.services.order_by_finished_run")
events.on(events.active_run_changed, "models_app.active.services.order_by_promoted_run")
