import js from "@eslint/js";
import globals from "globals";

// The first release's scripts are left out. Any other script is linted.
const FIRST_RELEASE = [
  "{api,dom,format,language,main,navigation,router,session,sitemap,terms}.js",
  "charts/{drift,plot,samples,spectrum}.js",
  "models/{specification,versions}.js",
  "pages/{agreement,alarms,audit,check-samples,comparison,corrections,drift,history}.js",
  "pages/{lab-value,lab-values,lots,measure,model,models,record,refusals,sign-in}.js",
  "parts/{badges,dialog,drop-zone,forms,icons,layout,masthead,notices,tables,tasks}.js",
  "results/{cube-files,lab-entry,predictions,verdict,view}.js",
];

export default [
  { ignores: [...FIRST_RELEASE, "vendor/"].map((path) => `app/console/static/${path}`) },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, uPlot: "readonly" } } },
];
