"""The signals by which the ledger tells the layers above it what happened."""

from django.dispatch import Signal

# These are sent in their cause's transaction, if any, so what a receiver stores commits with it.
# With `entry`, the correction of a call, once the running totals include it.
entry_corrected = Signal()
# With `scope`: money already spent under that ceiling kept a call from being made.
turned_away = Signal()
# With `provider`, `key_id` and `cause`: the account has no credit, or its key is bad.
account_failed = Signal()
# A hold was closed or an entry corrected, so a call that waits for money may now fit.
money_freed = Signal()
# A ceiling's amount was set.
ceiling_changed = Signal()

# Sent under the lock of the sums, with a batch of `entries` and the `rises` of its totals, by key.
entries_summed = Signal()

# Sent outside the lock after every call, with `order`, `settled`, and `started_ns` and `ended_ns` since 1970.
call_ended = Signal()
