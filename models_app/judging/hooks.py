from annotation import events

events.on(events.run_published, "models_app.judging.evaluation.judge_outside_run")
