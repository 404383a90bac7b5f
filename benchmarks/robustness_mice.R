# Rscript robustness_mice.R FOLDER RUNS IMPUTATIONS: completes each wide table with mice's defaults, and records its time.
arguments <- commandArgs(trailingOnly = TRUE)
invisible(loadNamespace("mice"))
for (run in seq_len(as.integer(arguments[2])) - 1) {
  path <- file.path(arguments[1], run)
  wide <- read.csv(paste0(path, ".csv"))
  time <- system.time(fit <- suppressWarnings(mice::mice(wide, as.integer(arguments[3]), printFlag = FALSE, seed = run)))
  write.csv(mice::complete(fit, "long"), paste0(path, ".completed.csv"), row.names = FALSE)
  writeLines(format(time[["user.self"]] + time[["sys.self"]]), paste0(path, ".seconds"))
}
