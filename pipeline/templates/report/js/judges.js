// How far each judge agrees with the true scores.

function showJudges() {
  const { judges } = learning;
  const columns = [
    ["<Judge", ({ model, judge }) => [model, judges.length > 1 && el("span.quiet", ` ${judge}`)]],
    ["Verdicts", (row) => count(row.verdicts)],
    ["Agreement", ({ agreement, verdicts }) => [el("b", percent(agreement)), el("span.quiet", ` (${intervalWords(agreement, verdicts)})`)]],
    ["One fixed answer", (row) => percent(fixedAgreement(row))],
    ["Successes kept", (row) => `${count(row.true_yes)} of ${count(row.true_yes + row.false_no)}`],
    ["Failures kept", (row) => `${count(row.false_yes)} of ${count(row.false_yes + row.true_no)}`],
    judges.some((row) => row.undecided) && ["No answer", (row) => count(row.undecided)],
  ];
  fill(
    section("judges", "Judge"),
    el("h2", "The judge against the score"),
    el("p.quiet", "A judge never sees the score. It is of use if it agrees more often than one fixed answer, always the commoner, would. No answer counts as a no."),
    table(columns, judges),
  );
}
