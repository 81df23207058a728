#include "catalog/form.hpp"

#include "support/text.hpp"

namespace mmagen {

std::string shape_name(const Form& form) { return formatted("m{}n{}k{}", form.m, form.n, form.k); }

Request request_for(const Form& form) {
  Request request;
  for_each_field([](Field, auto& wanted, const auto& value) { wanted = value; }, request, form);
  return request;
}

Form completed(const Request& request, const Form& rest) {
  Form form = rest;
  for_each_field([](Field, auto& value, const auto& wanted) { value = wanted.value_or(value); },
                 form, request);
  return form;
}

}  // namespace mmagen
