from annotation.events import periodic
from models_app.llm.planning import check_on_batches

periodic(check_on_batches)
