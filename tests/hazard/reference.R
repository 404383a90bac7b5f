# The hazard model by svyglm and the curves by survfit. The rows at risk are made here, from the long file.
library(survey)
library(survival)
folder <- commandArgs(TRUE)[1]
long <- read.csv(file.path(folder, "long.csv"))
long$mode <- factor(long$mode, c("web", "paper", "phone"))
long$tenure <- long$wave - ave(long$wave, long$id, FUN = min)
following <- transform(long[c("id", "wave", "status")], wave = wave - 1)
rows <- subset(merge(long, following, by = c("id", "wave"), suffixes = c("", "_next")), status == 1 & status_next <= 3)

design <- svydesign(~home, strata = ~zone, weights = ~design_weight, data = rows)
formula <- status_next > 1 ~ treated + mode + x0 + x1 + x2 + z0 + z1 + factor(wave) + factor(tenure)
fit <- svyglm(formula, design, family = quasibinomial, control = glm.control(epsilon = 1e-14))
write.csv(cbind(estimate = coef(fit), std_error = SE(fit))[2:4, ], file.path(folder, "model.csv"))

asked <- subset(long[order(long$id, long$wave), ], status <= 3)
asked$missed <- asked$status > 1
asked <- subset(asked, ave(missed, id, FUN = cumsum) - missed == 0)
curves <- survfit(
  Surv(tenure - 1, tenure, missed) ~ mode, asked,
  weights = design_weight, id = id, cluster = home, robust = TRUE, conf.type = "log-log"
)
found <- summary(curves, times = 1:5)
table <- with(found, data.frame(strata, time, retention = surv, std_error = std.err, lower, upper))
plain <- survfit(Surv(tenure - 1, tenure, missed) ~ mode, asked, id = id, robust = TRUE, conf.type = "log-log")
plain <- summary(plain, times = 1:5)
table <- cbind(table, with(plain, data.frame(n.risk, plain = surv, plain_error = std.err, low = lower, high = upper)))
write.csv(table, file.path(folder, "curves.csv"))
