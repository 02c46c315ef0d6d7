from annotation.events import periodic
from annotation.importing.undoing import clear_interrupted

periodic(clear_interrupted)
