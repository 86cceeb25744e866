// A click on a heading sorts by its column: numbers from the largest, text from A, and then the other way.
for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const isNumeric = heading.classList.contains("n");
    const descends = heading.ariaSort ? heading.ariaSort === "ascending" : isNumeric;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
    const keyed = [...body.rows].map(row => {
      const cell = row.cells[heading.cellIndex];
      return [isNumeric ? Number(cell.dataset.value) : cell.textContent, row];
    });
    const compare = isNumeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    keyed.sort(([a], [b]) => (descends ? compare(b, a) : compare(a, b)));
    body.replaceChildren(...keyed.map(([, row]) => row));
  });
}
for (const image of document.images) {
  image.addEventListener("click", () => image.parentElement.classList.toggle("large"));
}
for (const link of document.querySelectorAll('a[href^="#shader-"]')) {
  link.addEventListener("click", () => (document.querySelector(link.hash).open = true));
}
