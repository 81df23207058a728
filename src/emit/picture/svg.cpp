#include "emit/picture/panel.hpp"
#include "emit/picture/picture.hpp"

namespace mmagen::picture {
namespace {

void add_chart(Page& page, const Chart& chart) {
  page.new_row(Page::gap);
  page.write("heading", chart.heading());
  for (const std::string& remark : chart.remarks()) page.write("remark", remark);
  page.place(legend(chart, within_lane(chart)));
  for (const View& view : views_of(chart)) {
    for (const Aspect aspect : {Aspect::lane, within_lane(chart)}) {
      if (aspect != Aspect::lane && chart.blocks() > 1) page.new_row();
      for (int block = 0; block < chart.blocks(); ++block)
        page.place(panel(chart, block, aspect, view));
    }
    page.new_row();
  }
}

}  // namespace

std::string as_svg(const Instruction& instruction) {
  Page page;
  page.write("title", title_of(instruction));
  for (const std::string& remark : remarks_on(instruction)) page.write("remark", remark);
  const std::vector<Chart> charts = charts_of(instruction);
  if (!charts.empty()) page.place(legend(charts.front(), Aspect::lane));
  for (const Chart& chart : charts) add_chart(page, chart);
  return page.svg();
}

}  // namespace mmagen::picture
