# The seconds that hdm takes for the first columns' effects.
hdm_seconds <- function(x, y, treatments) {
  colnames(x) <- paste0("v", seq_len(ncol(x)))
  loadNamespace("glmnet")
  time <- system.time(hdm::rlassologitEffects(x, as.vector(y), index = seq_len(treatments[1])))
  list(seconds = time[["user.self"]] + time[["sys.self"]])
}
