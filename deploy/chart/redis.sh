# The password goes in by standard input, since anyone on the node can read a command line.
exec redis-server - --appendonly yes --maxmemory-policy noeviction "$@" <<END
requirepass "$REDISCLI_AUTH"
END
