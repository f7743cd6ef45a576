// Every page: its section, its file and function under pages/, and the permission that it needs.

function page(section, file, name, needs = "read") {
  const load = async () => (await import(`./pages/${file}.js`))[name];
  return { section, load, needs };
}

export const PAGES = new Map([
  ["measure", page("measure", "measure", "measurePage", "measure")],
  ["history", page("history", "history", "historyPage")],
  ["record", page("history", "record", "recordPage")],
  ["lots", page("history", "lots", "lotsPage")],
  ["lot", page("history", "lots", "lotPage")],
  ["lab-values", page("history", "lab-values", "labValuesPage")],
  ["lab-value", page("history", "lab-value", "labValuePage")],
  ["refusals", page("history", "refusals", "refusalsPage")],
  ["quality", page("quality", "agreement", "agreementPage")],
  ["alarms", page("quality", "alarms", "alarmsPage")],
  ["check-samples", page("quality", "check-samples", "checkSamplesPage")],
  ["drift", page("quality", "drift", "driftPage")],
  ["corrections", page("quality", "corrections", "correctionsPage")],
  ["models", page("models", "models", "modelsPage", "see_models")],
  ["model", page("models", "model", "modelPage", "see_models")],
  ["comparison", page("models", "comparison", "comparisonPage")],
  ["audit", page("models", "audit", "auditPage")],
]);

/** A page loads when it is first opened. The rest follow soon, before an upgrade can move them. */
export const loadAllPages = () =>
  Promise.allSettled([...PAGES.values()].map((each) => each.load()));
