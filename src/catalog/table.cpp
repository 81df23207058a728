#include "catalog/table.hpp"

#include "catalog/nvidia/tcgen05.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace mmagen {
namespace {

void fill_in(Choices& choices, const Choices& common) {
  for_each_field(
      [](Field, auto& own, const auto& shared, const auto& plain) {
        if (own.empty()) own = shared;
        if (own.empty()) own = {plain};
      },
      choices, common, plain_form);
}

// Where a spec leaves a field open, it gets the value of the lowest rank that works.
int rank_of(Family family) {
  switch (family) {
    case Family::mma: return 0;
    case Family::wmma: return 1;
    case Family::wgmma: return 2;
    case Family::tcgen05: return 3;
    case Family::mfma: return 4;
  }
  fail(Exit::bug, "no such family");
}

int rank_of(Kind kind) {
  switch (kind) {
    case Kind::none: return 0;
    case Kind::f8f6f4: return 1;
    case Kind::mxf8f6f4: return 2;
    case Kind::mxf4: return 3;
    case Kind::mxf4nvf4: return 4;
    case Kind::f16: return 5;
    case Kind::tf32: return 6;
    case Kind::i8: return 7;
  }
  fail(Exit::bug, "no such kind");
}

int rank_of(Metadata metadata) {
  switch (metadata) {
    case Metadata::none: return 0;
    case Metadata::ordered: return 1;
    case Metadata::standard: return 2;
  }
  fail(Exit::bug, "no such metadata");
}

int rank_of(Place place) {
  switch (place) {
    case Place::shared: return 0;
    case Place::registers: return 1;
    case Place::tensor: return 2;
  }
  fail(Exit::bug, "no such place");
}

auto preference(const Entry& entry) {
  const Form& form = entry.form;
  return std::tuple(rank_of(form.family), rank_of(form.kind), rank_of(form.metadata),
                    form.wave != entry.target->waves.front(), form.blocks, rank_of(form.a_from));
}

void add_valid(std::vector<Entry>& entries, const Entry& where, const Request& request) {
  for_each_form(*where.row, request, [&](const Form& form) {
    if (broken_rule(*where.group, form) != nullptr) return;
    entries.push_back({where.group, where.row, where.target, form});
  });
}

Request with_first_variations(const Group& group, const Row& row, Request request) {
  for_each_field(
      [&](Field field, auto& wanted, const auto& choices) {
        if (!wanted && contains(group.variations, field)) wanted = choices.front();
      },
      request, row.choices);
  return request;
}

void add_variations(std::vector<Entry>& entries, const Entry& entry) {
  for (const Field varied : entry.group->variations) {
    Request request = request_for(entry.form);
    for_each_field(
        [&](Field field, auto& wanted) {
          if (field == varied) wanted.reset();
        },
        request);
    std::vector<Entry> others;
    add_valid(others, entry, request);
    std::ranges::copy_if(others, std::back_inserter(entries),
                         [&](const Entry& other) { return other.form != entry.form; });
  }
}

template <class RequestFor>
std::vector<Entry> preferred_first(const Target& target, const RequestFor& request_for_row) {
  std::vector<Entry> entries;
  for (const Group& group : all_groups()) {
    for (const Row& row : group.rows) {
      if (row.targets(target))
        add_valid(entries, {&group, &row, &target}, request_for_row(group, row));
    }
  }
  std::ranges::stable_sort(entries, {}, preference);
  return entries;
}

}  // namespace

const std::vector<Group>& all_groups() {
  static const std::vector<Group> groups = [] {
    std::vector<Group> all;
    for (const auto make : {mma_sync_groups, nvidia_wmma_groups, wgmma_groups, tcgen05_groups,
                            mfma_groups, amd_wmma_groups}) {
      std::ranges::move(make(), std::back_inserter(all));
    }
    for (Group& group : all) {
      for (Row& row : group.rows) fill_in(row.choices, group.common);
    }
    return all;
  }();
  return groups;
}

void for_each_form(const Row& row, const Request& request,
                   const std::function<void(const Form&)>& visit) {
  std::size_t count = 1;
  for_each_field(
      [&](Field, const auto& choices, const auto& wanted) {
        if (!wanted) count *= choices.size();
        if (wanted && !contains(choices, *wanted)) count = 0;
      },
      row.choices, request);
  for (std::size_t index = 0; index < count; ++index) {
    Form form;
    std::size_t stride = count;
    for_each_field(
        [&](Field, auto& value, const auto& choices, const auto& wanted) {
          if (!wanted) stride /= choices.size();
          value = wanted ? *wanted : choices[index / stride % choices.size()];
        },
        form, row.choices, request);
    visit(form);
  }
}

const Rule* broken_rule(const Group& group, const Form& form) {
  const auto rule =
      std::ranges::find_if(group.rules, [&](const Rule& each) { return !each.allows(form); });
  return rule == group.rules.end() ? nullptr : &*rule;
}

Instruction Entry::describe() const {
  Instruction instruction{.form = form,
                          .target = target,
                          .group = group->name,
                          .min_ptx = std::max(row->min_ptx, target->min_ptx)};
  group->describe(instruction);
  return instruction;
}

std::vector<Entry> matching(const Target& target, const Request& request) {
  return preferred_first(target, [&](const Group&, const Row&) { return request; });
}

std::vector<Entry> representatives(const Target& target, const Request& request) {
  return preferred_first(target, [&](const Group& group, const Row& row) {
    return with_first_variations(group, row, request);
  });
}

std::vector<Entry> listed(const Target& target, bool variations) {
  std::vector<Entry> entries;
  for (const Group& group : all_groups()) {
    for (const Row& row : group.rows) {
      if (!row.targets(target)) continue;
      std::vector<Entry> firsts;
      add_valid(firsts, {&group, &row, &target}, with_first_variations(group, row, {}));
      for (const Entry& first : firsts) {
        entries.push_back(first);
        if (variations) add_variations(entries, first);
      }
    }
  }
  return entries;
}

}  // namespace mmagen
