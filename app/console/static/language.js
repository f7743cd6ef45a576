// English is written in the source, and is the key to each translation.

import { translator } from "./sentences.js";

const chosen = localStorage.getItem("language") ?? navigator.language;
export const language = chosen.toLowerCase().startsWith("zh") ? "zh" : "en";
document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";

export function switchLanguage() {
  localStorage.setItem("language", language === "zh" ? "en" : "zh");
  location.reload();
}

async function catalogue(name) {
  if (language === "en") return {};
  return (await fetch(new URL(`locales/${language}/${name}.json`, import.meta.url))).json();
}

const [phrases, sentences] = await Promise.all(["console", "service"].map(catalogue));
const words = new Map(Object.entries(phrases));
const FIELD = /\{(\w+)\}/g;

/** The console's own words. `text` must be a literal, so that the tests can find it. */
export function t(text, fields = {}) {
  return (words.get(text) ?? text).replace(FIELD, (_, name) => fields[name]);
}

/** A finished text of the service's. */
export const said = language === "en" ? (text) => text : translator(sentences);
