// Every page, by the section that it belongs to.
//
// A section has a `title` and `pages`, of which it opens on the first. A page names its `file` under
// pages/ and the function there that will `draw` it. It may have a `tab`, and `needs` a permission.

import { calibrate } from "./sections/calibrate.js";
import { history } from "./sections/history.js";
import { measure } from "./sections/measure.js";
import { models } from "./sections/models.js";
import { quality } from "./sections/quality.js";
import { today } from "./sections/today.js";

const SECTIONS = [today, measure, history, quality, models, calibrate];

export const PAGES = new Map(
  SECTIONS.flatMap(({ title, pages }) =>
    Object.entries(pages).map(([name, { file, draw, tab, needs = "read" }], at) => {
      const load = async () => (await import(`./pages/${file}.js`))[draw];
      const section = Object.keys(pages)[0];
      return [name, { name, section, title: at === 0 && title, tab, needs, load }];
    }),
  ),
);

/** A page loads when it is first opened. The rest follow soon, before an upgrade can move them. */
export const loadAllPages = () =>
  Promise.allSettled([...PAGES.values()].map((each) => each.load()));
