from django.dispatch import Signal

# project, entries: sent inside the transaction that logged them, once each entry's case is in its new state.
recorded = Signal()
