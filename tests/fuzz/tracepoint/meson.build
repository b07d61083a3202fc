foreach name, sources : {
  'operations': ['fuzz_operations.c', '../../tracepoint/model.c'],
  'text': 'fuzz_text.cpp',
}
  test(
    'fuzz tracepoint ' + name,
    executable(
      'fuzz_tracepoint_' + name,
      sources,
      dependencies: [dep_fake_driver, dep_drvtrace_internal],
      link_args: '-fsanitize=fuzzer',
    ),
    args: ['-max_total_time=20', '-seed=1', '-max_len=400', '-close_fd_mask=2'],
    suite: 'fuzz',
    timeout: 120,
  )
endforeach
