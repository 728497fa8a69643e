unit_tests += {'worker': [files('outbox_test.c', 'replica_test.c', 'sync_test.c'), [worker_sync]]}
