// Written by ./dev fit. The columns follow `work_kind`.
{"shared", {2, 1.1, 1.15, 3, 10, 10, 0.4, 0.6, 1, 1, 1, 1.5, 2, 6, 30, 4, 900, 300, 0.3}},
