// doctest's main, with a reporter for running.py. The process ends at its first failure, so that
// what a failed case leaves behind cannot fail another.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <cstdlib>
#include <iostream>

namespace {

struct line_reporter : doctest::IReporter {
  explicit line_reporter(const doctest::ContextOptions&) {}

  void test_case_start(const doctest::TestCaseData& test) override {
    std::cout << "\n@start " << test.m_line << std::endl;
  }
  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    if (stats.failure_flags != 0) fail("failed");
    std::cout << "\n@pass" << std::endl;
  }
  void test_case_exception(const doctest::TestCaseException& e) override {
    fail(e.is_crash ? "crashed: " : "threw: ", e.error_string);
  }
  void log_assert(const doctest::AssertData& a) override {
    if (a.m_failed) fail("line ", a.m_line, ": ", a.m_expr, ": ", a.m_decomp, a.m_exception);
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats&) override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_message(const doctest::MessageData&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}

  template <class... Parts>
  static void fail(const Parts&... parts) {
    ((std::cout << "\n@fail ") << ... << parts) << std::endl;
    std::_Exit(EXIT_FAILURE);
  }
};

}  // namespace

DOCTEST_REGISTER_REPORTER("lines", 1, line_reporter);
