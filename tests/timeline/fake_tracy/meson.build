fake_tracy_module = shared_module('drvtrace-tracy', 'module.cpp', include_directories: inc_private)
