test('util', executable('test_util', 'test_util.cpp', dependencies: [dep_test, dep_drvtrace_internal]))
