// Lists of cases follow the reader's choice of blurring. A post clears while it is pointed at.
import { wantsBlur } from "../annotate/care.js";

for (const part of document.querySelectorAll("[data-blurs]")) part.classList.toggle("blurred", wantsBlur(part));
document.addEventListener("click", (event) => event.target.closest(".earlier")?.classList.toggle("whole"));
