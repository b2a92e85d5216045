"""Find and describe projects (`scanner`), and plan the files that go with them: BMAD+ `cards` and memory `stubs`."""
