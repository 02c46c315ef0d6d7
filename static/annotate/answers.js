import { wantsBlur } from "./care.js";

const table = document.querySelector(".own-answers");
table?.classList.toggle("blurred", wantsBlur(table));
