mode: live
