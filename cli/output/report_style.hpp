#pragma once

#include "cli/output/html.hpp"

namespace tenon {

/// The page's style sheet. The diagram is laid out by it too, so that long names wrap and a narrow window reflows it.
inline constexpr Html::Literal kStyle = R"(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2330; --soft: #5b6675; --line: #d8dde5;
  --flow: #2f6fd0; --good: #17794a; --warn: #a85b00; --bad: #c02b36; --track: #e8ebf0 }
@media (prefers-color-scheme: dark) { :root { --page: #14181f; --card: #1d232d; --ink: #e6eaf0; --soft: #9aa5b5;
  --line: #343d4b; --flow: #6ea3f5; --good: #55c48e; --warn: #f0a94c; --bad: #f47c85; --track: #2a323e } }
* { box-sizing: border-box; margin: 0; min-width: 0 }
body { max-width: 60rem; margin: auto; padding: 1.5rem 1rem 3rem; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; line-height: 1.25 }
article { margin-top: 2.5rem; padding-top: 1rem; border-top: 2px solid var(--line) }
h2 { font-size: 1.15rem; margin: 2rem 0 .75rem }
h3 { font-size: 1rem }
h3 small { color: var(--tone, var(--soft)); font-size: .7rem; letter-spacing: .06em; text-transform: uppercase;
  margin-right: .2rem }
p, dt, th, .top span, .exits span { color: var(--soft); font-size: .87rem; font-weight: normal }
code { font: .82rem/1.5 ui-monospace, monospace; color: var(--ink); white-space: pre-wrap; unicode-bidi: isolate }
b { color: var(--tone, inherit) }
.main, .lookup, .time { --tone: var(--flow) }
.good, .output { --tone: var(--good) }
.warn, .rejects, .unmatched, .filtered { --tone: var(--warn) }
.bad, .ambiguous, .malformed, .error { --tone: var(--bad) }
.excluded, .memory { --tone: var(--soft) }

.card { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: .6rem .85rem;
  box-shadow: inset 3px 0 var(--tone, transparent); break-inside: avoid }
header .card, section > .card { margin-top: .6rem }
.top { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline; gap: 0 1rem }
.main .top span, .output .top span, .rejects .top span { color: var(--ink); font-size: 1rem; font-weight: bold }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 .6rem; align-items: baseline }
.bar { display: flex; height: .5rem; margin: .4rem 0 .25rem; border-radius: 4px; background: var(--track);
  overflow: hidden }
.bar i { min-width: 3px; background: var(--tone) }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); gap: 0 .6rem; margin-top: .4rem }
.tiles b { display: block; font-size: 1.3rem }

.step { display: grid; grid-template-columns: 62% 38% }
.pipe { display: flex; align-items: center; gap: .5rem; height: 2.4rem; font-weight: bold }
.pipe i { width: 6rem; height: 100%; background: var(--flow); opacity: .55; --half: calc(var(--width) / 2);
  clip-path: polygon(calc(50% - var(--half)) 0, calc(50% + var(--half)) 0, calc(50% + var(--half)) 62%,
    calc(50% + var(--half) + 7px) 62%, 50% 100%, calc(50% - var(--half) - 7px) 62%, calc(50% - var(--half)) 62%) }
.exits { display: grid; align-content: center; gap: .35rem; padding: 0 0 0 2.4rem; list-style: none }
.exits li { position: relative; padding: .3rem .7rem; border: 1px solid var(--tone); border-radius: 8px;
  background: var(--card) }
.exits li::before { content: ""; position: absolute; right: 100%; top: calc(50% - 6px); width: 2.4rem; height: 12px;
  background: var(--tone); clip-path: polygon(0 5px, calc(100% - 9px) 5px, calc(100% - 9px) 0, 100% 50%,
    calc(100% - 9px) 100%, calc(100% - 9px) 7px, 0 7px) }
.exits span { display: inline-block }
.outputs, .caught { display: grid; gap: .4rem }
.outputs { padding: .4rem; border: 1px dashed var(--soft); border-radius: 12px }
.caught { margin: .6rem 0 0 calc(62% + 2.4rem) }

table { width: 100%; border-collapse: collapse; table-layout: fixed }
th { text-align: left }
td, th { padding: .3rem .6rem .3rem 0; vertical-align: baseline }
td { border-top: 1px solid var(--line); font-size: .87rem }
.top + table { margin-top: .35rem }
.number { width: 6.5rem; text-align: right }
.gauge { width: 20%; vertical-align: middle }
.gauge .bar { margin: 0 }
.place { width: 30% }

@media (max-width: 40rem) {
  .step { display: block }
  .exits { margin: 0 0 0 3rem; padding: .4rem 0 0 1.6rem; border-left: 2px solid var(--line) }
  .exits li::before { width: 1.6rem }
  .caught { margin-left: 4.6rem }
  .gauge { display: none }
  .number { width: 5.5rem }
  .samples td { display: block; width: auto }
  .samples td + td { border: 0; padding-top: 0 }
}
)";

}  // namespace tenon
