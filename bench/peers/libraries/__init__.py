"""The peers. Each module imports its library, so only a worker imports one."""
