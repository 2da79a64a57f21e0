"""Runs, batches and streams through a cluster whose processes, queue, database and providers fail."""
