/* SPDX-License-Identifier: MIT */
/* Where applications find the daemon on the system bus. ingress-shaper(8) describes the interface. */
#ifndef INGRESS_SHAPER_H
#define INGRESS_SHAPER_H

#define SHAPER_NAME "org.pinlab.IngressShaper1"
#define SHAPER_PATH "/org/pinlab/IngressShaper1"
#define SHAPER_INTERFACE SHAPER_NAME
#define SHAPER_ERROR_NO_SUCH_STREAM SHAPER_NAME ".Error.NoSuchStream"
#define SHAPER_ERROR_ALREADY_REGISTERED SHAPER_NAME ".Error.AlreadyRegistered"

#endif
